package dev.outbox

import okhttp3.Cookie
import okhttp3.CookieJar
import okhttp3.HttpUrl
import okhttp3.OkHttpClient
import java.util.concurrent.TimeUnit
import kotlin.system.exitProcess

/** Runs tests/conformance on a plain JVM. The app's client is one with all that the transport must turn off. */
internal object Conformance {
    @JvmStatic
    private external fun runAll(): Int

    @JvmStatic
    fun transport() = HttpTransport {
        OkHttpClient.Builder()
            .cookieJar(Cookies())
            .authenticator { _, response -> response.request }
            .callTimeout(1, TimeUnit.MILLISECONDS)
            .build()
    }

    @JvmStatic
    fun main(arguments: Array<String>) {
        Native.load()
        println("OkHttp ${okhttp3.OkHttp.VERSION}")
        exitProcess(runAll())
    }

    private class Cookies : CookieJar {
        @Volatile private var kept = emptyList<Cookie>()

        override fun loadForRequest(url: HttpUrl) = kept

        override fun saveFromResponse(url: HttpUrl, cookies: List<Cookie>) {
            kept = cookies
        }
    }
}
