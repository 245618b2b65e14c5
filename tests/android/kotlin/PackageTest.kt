// BridgeReactContext is the only context that needs no React Native to be running.
@file:Suppress("DEPRECATION")

package dev.outbox

import com.facebook.react.ReactPackage
import com.facebook.react.bridge.BridgeReactContext
import org.junit.Assert.assertEquals
import org.junit.Assert.assertNull
import org.junit.Test

class PackageTest : Phone() {
    @Test
    fun `the package gives React Native nothing that would hide the C++ module`() {
        val context = BridgeReactContext(app)
        val outbox: ReactPackage = OutboxPackage()
        assertNull(outbox.getModule("Outbox", context))
        assertEquals(0, outbox.createViewManagers(context).size)
        assertEquals(emptySet<String>(), OutboxPackage().getReactModuleInfoProvider().getReactModuleInfos().keys)
    }
}
