package dev.outbox

import android.content.Context
import android.net.ConnectivityManager
import android.net.Network
import android.net.NetworkCapabilities
import android.net.NetworkCapabilities.NET_CAPABILITY_CAPTIVE_PORTAL
import android.net.NetworkCapabilities.NET_CAPABILITY_INTERNET
import android.net.NetworkCapabilities.NET_CAPABILITY_NOT_METERED

/**
 * Tells the transport which network to use, and the queue what that network is like. It is the one that the system
 * named last: the default, or a job's. A block on background data is ignored, as jobs wait for that by themselves.
 * For the thread of [App.handler].
 */
internal class NetworkWatch(context: Context, private val http: HttpTransport) {
    private data class Link(val network: Network, val capabilities: NetworkCapabilities?, val untold: Boolean = false)

    private data class Report(val network: Network?, val online: Boolean, val wifi: Boolean)

    private val connectivity = checkNotNull(context.getSystemService(ConnectivityManager::class.java))
    private var started = false
    private var watching = false
    private var default: Link? = null
    private var granted: Link? = null
    private var grantedTo = 0
    private var reported: Report? = null

    private val callback = object : ConnectivityManager.NetworkCallback() {
        override fun onAvailable(network: Network) = change {
            if (network != default?.network) {
                default = linkTo(network)
                granted = granted?.takeIf { it.network == network }
            }
        }

        override fun onCapabilitiesChanged(network: Network, capabilities: NetworkCapabilities) =
            edit(network) { Link(network, capabilities) }

        override fun onLost(network: Network) = edit(network) { null }
    }

    fun start() {
        if (started) return
        started = true
        default = connectivity.activeNetwork?.let(::linkTo)
        // It throws if the app has too many callbacks. The networks of jobs still come.
        watching = logFailure { connectivity.registerDefaultNetworkCallback(callback) }
        report()
    }

    fun stop() {
        if (watching) connectivity.unregisterNetworkCallback(callback)
        watching = false
    }

    fun useGranted(job: Int, network: Network?) {
        start()
        if (!watching) default = connectivity.activeNetwork?.let(::linkTo)
        granted = network?.let(::linkTo)?.takeIf { it.capabilities != null }
        grantedTo = job
        report()
    }

    fun endGrant(job: Int) {
        if (job != grantedTo) return
        granted = null
        report()
    }

    private fun linkTo(network: Network) = try {
        Link(network, connectivity.getNetworkCapabilities(network))
    } catch (bugOfAndroid11: SecurityException) {
        // "Package android does not belong to" the app. Such a network is worth a try, but is not known to be Wi-Fi.
        Link(network, null, untold = true)
    }

    private fun edit(network: Network, edited: (Link) -> Link?) = change {
        default = default?.let { if (it.network == network) edited(it) else it }
        granted = granted?.let { if (it.network == network) edited(it) else it }
    }

    private fun change(action: () -> Unit) = App.post {
        if (watching) {
            action()
            report()
        }
    }

    private fun report() {
        val link = granted ?: default
        val has = { capability: Int -> link?.capabilities?.hasCapability(capability) == true }
        // Not VALIDATED: a server on the local network is worth a try. Wi-Fi is as JobScheduler sees it.
        val online = link?.untold == true || (has(NET_CAPABILITY_INTERNET) && !has(NET_CAPABILITY_CAPTIVE_PORTAL))
        val report = Report(link?.network, online, online && has(NET_CAPABILITY_NOT_METERED))
        http.route = HttpTransport.Route(link?.network, bound = granted != null)
        if (report != reported) Native.setNetwork(report.online, report.wifi)
        reported = report
    }
}
