package dev.outbox

import okhttp3.Connection
import okhttp3.Interceptor
import okhttp3.OkHttpClient
import okhttp3.Response
import java.io.IOException
import java.net.ProtocolException
import java.util.Collections
import java.util.WeakHashMap

/**
 * Keeps one call from sending twice. OkHttp's follow-up step repeats a request after a 408, a 421, a 503 or a broken
 * connection, and throws on a huge Retry-After. No setting stops all of that, so this stands on both sides of the step
 * and shows it only a success or a failure that it never retries.
 */
internal class SingleSend(private val onConnected: (Connection) -> Unit) {
    var connected = false
        private set

    /** An earlier call has used the connection. */
    var reused = false
        private set

    private var status: Int? = null

    private class Final(val failure: IOException) : ProtocolException(failure.message)

    fun install(client: OkHttpClient.Builder): OkHttpClient.Builder = client.apply {
        interceptors().add(Interceptor(::reveal))
        networkInterceptors().add(0, Interceptor(::conceal))
    }

    private fun conceal(chain: Interceptor.Chain): Response = try {
        val connection = checkNotNull(chain.connection())
        connected = true
        reused = used.put(connection, Unit) != null
        onConnected(connection)
        val response = chain.proceed(chain.request())
        status = response.code
        if (response.isSuccessful) response else response.newBuilder().code(200).build()
    } catch (failure: IOException) {
        throw Final(failure)
    }

    private fun reveal(chain: Interceptor.Chain): Response = try {
        chain.proceed(chain.request()).let { it.newBuilder().code(status ?: it.code).build() }
    } catch (final: Final) {
        throw final.failure
    }

    private companion object {
        val used: MutableMap<Connection, Unit> = Collections.synchronizedMap(WeakHashMap())
    }
}
